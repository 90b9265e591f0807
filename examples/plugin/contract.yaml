task: Tag release 2.4.0 on main.
requirements:
  release:
    tag: {target: repo, name: v2.4.0, message: {contains: 2.4.0}, branch: main}
