<mujoco model="stacking">
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="0.6" center="0 0 0"/>
  <visual>
    <!-- Without multisampling, a pixel belongs to one object and the masks are exact. -->
    <quality offsamples="0" shadowsize="512" numslices="10" numstacks="1" numquads="1"/>
    <global offwidth="512" offheight="512"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <default>
    <geom type="box" solref="0.01 1"/>
    <default class="cube">
      <geom size="0.025 0.025 0.025" mass="0.06" condim="4" friction="1 0.02"/>
    </default>
    <default class="shell">
      <geom rgba="0.85 0.85 0.87 1" mass="0.2" contype="0" conaffinity="0"/>
    </default>
    <default class="finger">
      <geom size="0.004 0.011 0.032" pos="0 0 0.02" rgba="0.15 0.15 0.17 1" mass="0.05" friction="2"/>
      <joint type="slide" range="-0.03 0" damping="8" armature="0.1"/>
    </default>
    <position kp="1500" dampratio="1" forcerange="-25 25"/>
  </default>
  <worldbody>
    <light directional="true" pos="-0.2 -0.3 1" dir="0.2 0.3 -1" diffuse="0.5 0.5 0.5" specular="0 0 0"/>
    <camera name="front" pos="0 -0.5 0.62" xyaxes="1 0 0 0 0.755 0.656" fovy="29"/>
    <body name="table">
      <geom name="table" size="0.4 0.4 0.02" pos="0 0 -0.02" rgba="0.72 0.64 0.52 1"/>
    </body>
    <body name="robot" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" armature="1"/>
      <joint name="y" type="slide" axis="0 1 0" armature="1"/>
      <joint name="z" type="slide" axis="0 0 1" armature="1"/>
      <geom class="shell" size="0.056 0.011 0.007" pos="0 0 0.059"/>
      <geom class="shell" type="cylinder" size="0.011 0.2" pos="0 0 0.26"/>
      <camera name="wrist" pos="0 -0.1 0.11" xyaxes="1 0 0 0 0.866 0.5" fovy="70"/>
      <body name="left" pos="-0.052 0 0" gravcomp="1" childclass="finger">
        <joint name="left" axis="-1 0 0"/>
        <geom/>
      </body>
      <body name="right" pos="0.052 0 0" gravcomp="1" childclass="finger">
        <joint name="right" axis="1 0 0"/>
        <geom/>
      </body>
    </body>
    <body name="red cube"><freejoint name="red cube"/><geom class="cube" rgba="0.8 0.12 0.12 1"/></body>
    <body name="green cube"><freejoint name="green cube"/><geom class="cube" rgba="0.16 0.66 0.22 1"/></body>
    <body name="blue cube"><freejoint name="blue cube"/><geom class="cube" rgba="0.14 0.3 0.82 1"/></body>
  </worldbody>
  <equality>
    <joint joint1="left" joint2="right"/>
  </equality>
  <actuator>
    <position joint="x"/>
    <position joint="y"/>
    <position joint="z"/>
    <position joint="left" kp="600"/>
    <position joint="right" kp="600"/>
  </actuator>
</mujoco>
