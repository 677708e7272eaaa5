<mujoco model="language table">
  <option timestep="0.005" integrator="implicitfast"/>
  <statistic extent="0.6" center="0 0 0"/>
  <visual>
    <!-- Without multisampling, a pixel belongs to one object and the masks are exact. -->
    <quality offsamples="0" shadowsize="512" numslices="12" numstacks="2" numquads="1"/>
    <global offwidth="512" offheight="512"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <default>
    <geom solref="0.01 1" friction="0.4"/>
    <default class="block"><geom type="cylinder" size="0.022 0.014" mass="0.03"/></default>
    <position kp="1500" dampratio="1" forcerange="-10 10"/>
  </default>
  <worldbody>
    <light directional="true" pos="-0.2 -0.3 1" dir="0.2 0.3 -1" diffuse="0.5 0.5 0.5" specular="0 0 0"/>
    <camera name="front" pos="0 -0.42 0.68" xyaxes="1 0 0 0 0.851 0.525" fovy="29"/>
    <body name="table"><geom type="plane" size="0.5 0.5 1" rgba="0.42 0.4 0.38 1"/></body>
    <body name="robot" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" armature="1"/>
      <joint name="y" type="slide" axis="0 1 0" armature="1"/>
      <geom type="cylinder" size="0.009 0.2" pos="0 0 0.203" rgba="0.88 0.88 0.9 1" mass="0.2"/>
    </body>
    <body name="red block"><freejoint name="red block"/><geom class="block" rgba="0.8 0.12 0.12 1"/></body>
    <body name="green block"><freejoint name="green block"/><geom class="block" rgba="0.16 0.66 0.22 1"/></body>
    <body name="blue block"><freejoint name="blue block"/><geom class="block" rgba="0.14 0.3 0.82 1"/></body>
    <body name="yellow block"><freejoint name="yellow block"/><geom class="block" rgba="0.92 0.82 0.16 1"/></body>
  </worldbody>
  <actuator>
    <position joint="x"/>
    <position joint="y"/>
  </actuator>
</mujoco>
