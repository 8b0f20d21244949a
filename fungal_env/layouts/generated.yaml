cells: [
  [0,0], [1,0], [2,0], [3,0], [4,0], [5,0],
  [0,1], [1,1], [2,1], [3,1], [4,1], [5,1],
  [0,2], [1,2], [2,2], [3,2], [4,2], [5,2],
  [0,3], [1,3], [2,3], [3,3], [4,3], [5,3],
  [0,4], [1,4], [2,4], [3,4], [4,4], [5,4]]
cores: [[0,0],[5,4]]
control_areas: [[[4,1],[5,0]],[[0,4],[1,3]]]
tiles: 22
hand_size: 3
max_turns: 150
cards:
  - {name: spore, cells: [[0,0]], count: 4}
  - {name: pair_e, cells: [[0,0],[1,0]], count: 2}
  - {name: pair_se, cells: [[0,0],[0,1]], count: 2}
  - {name: pair_ne, cells: [[0,0],[1,-1]], count: 2}
  - {name: line_e, cells: [[0,0],[1,0],[2,0]], count: 1}
  - {name: line_se, cells: [[0,0],[0,1],[0,2]], count: 1}
  - {name: line_ne, cells: [[0,0],[1,-1],[2,-2]], count: 1}
  - {name: triangle_down, cells: [[0,0],[0,1],[1,0]], count: 1}
  - {name: triangle_up, cells: [[0,0],[1,-1],[1,0]], count: 1}
