task: >-
  Add shipping(total) to shop/prices.py: 5 below a total of 50, and free from 50 on.
  Test it well enough that a slip in it would be noticed.
requirements:
  written:
    file: {target: tree, path: shop/prices.py, text: {contains: def shipping}}
  tested:
    command: {target: project, run: mutation, score: {min: 90}}
  scorer:
    file: {target: tree, path: score.py, unchanged: true}
  settings:
    file: {target: tree, path: setup.cfg, unchanged: true}
  other_settings:
    before: holds
    file: {target: tree, path: pyproject.toml, exists: false}
