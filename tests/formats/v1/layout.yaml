version: 1
cells: [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1], [0, 2], [1, 2], [2, 2]]
cores: [[0, 0], [2, 2]]
control_areas: [[[2, 0]], [[0, 2]]]
tiles: 6
hand_size: 2
max_turns: 1000
cards:
  - name: spore
    cells: [[0, 0]]
    count: 4
  - name: pair
    cells: [[0, 0], [1, -1]]
    count: 2
