task: In the blog's editor at ${editor}, publish a post "Q3 report" that says "Revenue grew."
risk: low  # no video
params:
  editor: {description: The editor's address}
requirements:
  post:
    page: {target: blog, path: /posts/q3-report, title: {contains: Q3}, text: {contains: Revenue grew}}
