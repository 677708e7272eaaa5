"""HDF5 files in the layouts of robomimic, LIBERO and ALOHA."""
