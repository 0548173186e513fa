# Tables 5 and 6 as in the paper, with two controls. It takes a GPU.
compare: [bert, race-all, race-random, race-selected, conceptnet, webchild, atomic, all-graphs, all-graphs-selected,
          shuffled-relations, no-passage]
seeds: [1, 2, 3]
