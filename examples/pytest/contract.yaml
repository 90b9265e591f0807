task: Send invoice ${number} to ${customer}.
params:
  number: {description: The invoice's number}
  customer: {description: The customer's address}
requirements:
  mail:
    tool: send_email
    email: {target: mail, to: "${customer}", subject: {contains: "${number}"}}
