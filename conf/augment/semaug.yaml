# The recommended mix. ROSIE's experiment has one of its own, since its tests are new tasks.
defaults:
  - mix@_here_: ${if_equal:${oc.select:experiment,null},rosie,kitchen,recommended}
