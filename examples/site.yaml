# A site on simulated input. `python examples/simulated_site.py` makes its files and models, and runs it.
out: log/
inputs:
  face:
    source: face.mp4
    repeat: true
    model: runs/face
    region: [[90, 10], [560, 10], [560, 350], [90, 350]]
    plane:
      pixels: [[155.4, 304.4], [515.6, 340.6], [514.9, 30.7], [176.7, 62.1]]
      mm: [[0, 0], [4000, 0], [4000, 3000], [0, 3000]]
    measure:
      rock: {share: rock, of: [coal, rock], smooth_s: 1}
      roof: {top_of: coal, profile: 4}
  belt:
    source: belt.mp4
    repeat: true
    model: runs/belt
    plane:
      pixels: [[0, 239], [319, 239], [319, 0], [0, 0]]
      mm: [[0, 0], [1276, 0], [1276, 956], [0, 956]]
    measure:
      lumps: {count: gangue, crossing: [[0, 120], [319, 120]]}
  heading:
    source: beams.mp4
    repeat: true
    model: laser
    calibration: camera.yml
    measure:
      pose: {beams_mm: [[-600, 2800], [0, 3200], [600, 2800]]}
  drum:
    source: drum/
    repeat: true
    model: runs/drum
    measure:
      in_rock: {probability: rock}
alarms:
  cutting_rock: {all: [{value: face.rock, above: 0.3}, {value: drum.in_rock, above: 0.5}], for_s: 2}
  off_line: {any: [{value: heading.pose.x_mm, above: 80, hysteresis: 10}, {value: heading.pose.x_mm, below: -80, hysteresis: 10}]}
  oversize: {value: belt.lumps.largest_mm, above: 200}
outputs: {modbus: "127.0.0.1:5020", opcua: "127.0.0.1:4840", page: "127.0.0.1:8502"}
