task: Publish the Q3 report on the blog, and mail its link to ${boss}.
risk: low  # no video
params:
  boss: {default: boss@example.com}
values:
  link: {tool: publish_post, field: url}
  seen: {requirement: post, field: url}
requirements:
  post:
    tool: publish_post
    listing: /posts
    page: {target: blog, path: "${link}", title: {contains: Q3}, text: {contains: Revenue grew}}
  mail:
    tool: send_email
    needs: [post]
    email: {target: mail, to: "${boss}", subject: {contains: Q3}, body: {contains: "${seen}"}}
