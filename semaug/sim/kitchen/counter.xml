<mujoco model="kitchen">
  <compiler angle="radian"/>
  <!-- Eight steps make a thirtieth of a second. -->
  <option timestep="0.004166666667" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="0.6" center="0 0 0"/>
  <visual>
    <!-- Without multisampling, a pixel belongs to one object and the masks are exact. -->
    <quality offsamples="0" shadowsize="512" numslices="12" numstacks="1" numquads="1"/>
    <global offwidth="512" offheight="512"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <default>
    <geom type="box" solref="0.01 1" condim="4" friction="1 0.02"/>
    <joint armature="0.5"/>
    <default class="shell">
      <geom rgba="0.85 0.85 0.87 1" mass="0.2" contype="0" conaffinity="0"/>
    </default>
    <default class="finger">
      <geom size="0.004 0.011 0.032" pos="0 0 0.02" rgba="0.15 0.15 0.17 1" mass="0.05" friction="2"/>
      <joint type="slide" range="-0.044 0" damping="8" armature="0.1"/>
    </default>
    <position kp="2000" dampratio="1" forcerange="-25 25"/>
  </default>
  <worldbody>
    <light directional="true" pos="-0.2 -0.3 1" dir="0.2 0.3 -1" diffuse="0.5 0.5 0.5" specular="0 0 0"/>
    <camera name="front" pos="0 -0.72 0.95" xyaxes="1 0 0 0 0.795 0.607" fovy="28"/>
    <body name="counter">
      <geom name="counter" size="0.45 0.32 0.02" pos="0 0.19 -0.02" rgba="0.72 0.64 0.52 1"/>
    </body>
    <body name="cabinet" childclass="shell">
      <geom size="0.45 0.3 0.3" pos="0 0.19 -0.34" rgba="0.4 0.3 0.22 1"/>
    </body>
    <body name="floor">
      <geom type="plane" size="1 1 1" pos="0 0 -0.64" rgba="0.45 0.46 0.48 1"/>
    </body>
    <!-- A SCARA arm. Its lengths are those of arm.py. -->
    <body name="robot" pos="0 0.44 0" childclass="shell">
      <geom type="cylinder" size="0.03 0.2" pos="0 0 0.2"/>
      <body pos="0 0 0.38" gravcomp="1">
        <joint name="shoulder"/>
        <geom size="0.19 0.016 0.012" pos="0.19 0 0"/>
        <body pos="0.38 0 -0.024" gravcomp="1">
          <joint name="elbow"/>
          <geom size="0.19 0.013 0.012" pos="0.19 0 0"/>
          <body name="hand" pos="0.38 0 -0.356" gravcomp="1">
            <joint name="wrist"/>
            <joint name="lift" type="slide" armature="1"/>
            <geom size="0.056 0.011 0.007" pos="0 0 0.059"/>
            <geom type="cylinder" size="0.009 0.2" pos="0 0 0.26"/>
            <camera name="wrist" pos="0 -0.1 0.13" xyaxes="1 0 0 0 0.866 0.5" fovy="75"/>
            <body name="left" pos="-0.052 0 0" gravcomp="1" childclass="finger">
              <joint name="left" axis="-1 0 0"/>
              <geom/>
            </body>
            <body name="right" pos="0.052 0 0" gravcomp="1" childclass="finger">
              <joint name="right" axis="1 0 0"/>
              <geom/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="left" joint2="right"/>
  </equality>
  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="wrist"/>
    <position joint="lift" kp="4000"/>
    <position joint="left" kp="400"/>
    <position joint="right" kp="400"/>
  </actuator>
</mujoco>
