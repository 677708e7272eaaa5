<mujoco model="room">
  <statistic extent="5" center="0 0 0.5"/>
  <visual>
    <!-- Without multisampling, a pixel belongs to one object and the masks are exact. -->
    <quality offsamples="0" numslices="12" numstacks="8" numquads="1"/>
    <global offwidth="512" offheight="512"/>
    <headlight ambient="0.5 0.5 0.5" diffuse="0.15 0.15 0.15" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1="1 1 1" rgb2="0.9 0.9 0.9" width="32" height="32"/>
    <material name="tiles" texture="tiles" texrepeat="5 5" specular="0"/>
  </asset>
  <default>
    <geom type="box" contype="0" conaffinity="0"/>
    <default class="wall"><geom rgba="0.93 0.89 0.8 1"/></default>
    <default class="fruit"><geom type="ellipsoid"/></default>
  </default>
  <worldbody>
    <light directional="true" dir="0.3 0.5 -1" diffuse="0.45 0.45 0.45" specular="0 0 0" castshadow="false"/>
    <body name="floor"><geom type="plane" size="3 3 1" material="tiles" rgba="0.62 0.48 0.34 1"/></body>
    <body name="wall" childclass="wall">
      <geom size="3.1 0.05 2" pos="0 3.05 2"/>
      <geom size="3.1 0.05 2" pos="0 -3.05 2"/>
      <geom size="0.05 3.1 2" pos="3.05 0 2"/>
      <geom size="0.05 3.1 2" pos="-3.05 0 2"/>
    </body>
    <body name="robot" mocap="true">
      <camera name="head" pos="0 0 1" xyaxes="0 -1 0 0.423 0 0.906" fovy="90"/>
    </body>
    <body name="red apple" mocap="true"><geom class="fruit" size="0.14 0.14 0.13" rgba="0.8 0.1 0.1 1"/></body>
    <body name="yellow lemon" mocap="true"><geom class="fruit" size="0.15 0.125 0.125" rgba="0.92 0.84 0.15 1"/></body>
    <body name="purple plum" mocap="true"><geom class="fruit" size="0.125 0.125 0.135" rgba="0.48 0.2 0.68 1"/></body>
  </worldbody>
</mujoco>
