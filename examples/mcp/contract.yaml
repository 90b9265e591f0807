task: Write "Revenue grew" to q3.txt, and mail that file to boss@example.com with the subject "Q3".
requirements:
  report:
    file: {target: out, path: q3.txt, text: {contains: Revenue grew}}
  mail:
    tool: send_email
    email:
      target: mail
      to: [boss@example.com]
      subject: Q3
      attachments: [{name: q3.txt, same_as: report}]
