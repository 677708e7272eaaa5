<mujoco model="furnished">
  <include file="stacking.xml"/>
  <visual><quality shadowsize="2048" numslices="20" numstacks="4"/><map shadowclip="2"/></visual>
  <default>
    <default class="prop"><geom contype="0" conaffinity="0"/></default>
    <default class="drawer"><geom contype="0" conaffinity="0" rgba="0.52 0.36 0.24 1"/></default>
  </default>
  <asset>
    <!-- As faint as the wear on a plain table. -->
    <texture name="wear" type="2d" builtin="flat" rgb1="1 1 1" rgb2="1 1 1" width="160" height="112"
             mark="random" random="0.15" markrgb="0.96 0.96 0.96"/>
    <material name="worn" texture="wear" specular="0"/>
  </asset>
  <worldbody>
    <camera name="wide" pos="0 -0.9 0.85" xyaxes="1 0 0 0 0.7 0.714" fovy="39"/>
    <body name="bowl" pos="0.26 0.02 0" childclass="prop">
      <geom type="cylinder" size="0.042 0.004" pos="0 0 0.003" rgba="0.9 0.9 0.86 1"/>
      <replicate count="36" euler="0 0 10">
        <geom size="0.002 0.0064 0.028" pos="0.053 0 0.024" euler="0 35 0" rgba="0.9 0.9 0.86 1"/>
      </replicate>
    </body>
    <body name="drawer" pos="-0.08 -0.32 -0.09" childclass="drawer">
      <geom size="0.15 0.1 0.003" rgba="0.66 0.52 0.38 1"/>
      <geom size="0.004 0.1 0.022" pos="-0.15 0 0.022"/>
      <geom size="0.004 0.1 0.022" pos="0.15 0 0.022"/>
      <geom size="0.15 0.004 0.025" pos="0 0.085 0.025"/>
      <geom size="0.16 0.005 0.027" pos="0 -0.1 0.02"/>
      <geom size="0.035 0.005 0.004" pos="0 -0.112 0.02" rgba="0.2 0.2 0.22 1"/>
    </body>
    <body name="cabinet" childclass="prop">
      <geom size="0.33 0.22 0.2" pos="0 0 -0.24" rgba="0.4 0.3 0.22 1"/>
    </body>
    <body name="floor" childclass="prop">
      <geom type="plane" size="2 2 1" pos="0 0 -0.44" rgba="0.45 0.46 0.48 1"/>
    </body>
    <body name="wall" childclass="prop">
      <geom size="2 0.01 1" pos="0 0.6 0.5" rgba="1 1 0.96 1"/>
    </body>
  </worldbody>
</mujoco>
