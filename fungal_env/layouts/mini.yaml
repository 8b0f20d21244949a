cells: [
  [3,0], [4,0],
  [2,1], [3,1], [4,1],
  [0,2], [1,2], [2,2], [3,2], [4,2],
  [0,3], [1,3], [2,3],
  [0,4], [1,4]]
cores: [[1,2],[3,2]]
control_areas: [[[2,1]],[[2,3]]]
tiles: 7
hand_size: 3
max_turns: 6
cards:
  - {name: spore, cells: [[0,0]], count: 4}
  - {name: pair_se, cells: [[0,0],[0,1]], count: 16}
