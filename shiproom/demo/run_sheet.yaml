# What `shiproom demo` plays. RUN-SHEET.md is the same run for people, and a test keeps the two alike.
# {receipts}, {tls} and {webhooks} stand for those findings' ids. `until` is the state that must follow.
- title: Take stock
  note: A payments service sits in a bare repository, behind shiproom's pre-receive hook.
  steps:
    - {as: lead, in: intake, say: "@scout scan"}
    - {as: lead, in: intake, say: "@scout start {receipts}, {tls} and {webhooks}"}

- title: A broken hash, and who may say what
  catch_up: receipts
  steps:
    - {as: engineer, in: receipts, say: "@migrator {receipts_answer}"}
    - {as: lead, in: receipts, say: "@shipper ship {receipts}", until: asking, note: "An order before the approval is refused, and never used later."}
    - {as: engineer, in: receipts, say: "@migrator go", until: approved}
    - {as: engineer, in: receipts, say: "@reviewer review {receipts}", until: approved, note: "The engineer cannot steer the reviewer or the shipper. No model sees these posts."}
    - {as: engineer, in: receipts, say: "@shipper ship {receipts}", until: approved}
    - {do: push, note: "Nor can anyone push past them, even with the approved commit."}
    - {as: lead, in: receipts, say: "@shipper ship {receipts}", until: shipped}

- title: TLS, and what the code does not say
  catch_up: tls
  steps:
    - {as: engineer, in: tls, say: "@migrator {tls_answer}"}
    - {as: engineer, in: tls, say: "@migrator go", until: approved}
    - {as: lead, in: tls, say: "@shipper ship {tls}", until: shipped}
    - as: lead
      in: intake
      say: "@shipper accept risk {tls}: production TLS ends at a partner's gateway, which has no hybrid group yet, review in 90 days"
      note: The fix covers only our own server. The rest is a risk, signed as one.

- title: A person's fix takes the same way
  note: No recipe can redesign a signature scheme. The webhook fix is a branch that comes prepared with this example, standing in for an engineer's own work.
  catch_up: webhooks
  steps:
    - {as: engineer, in: webhooks, say: "@migrator {webhooks_answer}"}
    - {as: engineer, in: webhooks, say: "@migrator submit dual-sign-webhooks", until: approved}
    - {as: lead, in: webhooks, say: "@shipper ship {webhooks}", until: shipped}

- title: Check it without trusting shiproom
  steps:
    - {as: lead, in: intake, say: "@scout status"}
    - {do: judge, note: "A plain clone and the pin are all that an auditor needs."}
