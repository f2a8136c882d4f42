# In the chat.
raised: |
  {{ link }} changes the cryptography of {{ finding.repo | code }}, so it is now **{{ finding.id }}** and goes to review.
linked: |
  {{ finding.id }} is pull request {{ pull.number }}: {{ link }}

  {% if record.is_raised %}
  {{ parts.crypto_changes(record.examined.changes, record.examined.total) }}

  Each push to it is reviewed again. It lands by the lead's order here, and nothing that is written there is one.
  {% endif %}
pushed: The pull request of {{ finding.id }} is now at {{ pull.head | short }}. That is reviewed afresh, and any earlier approval is withdrawn.
ended: "{{ link }} {{ ended }}, and {{ finding.id }} is still {{ finding.state }}. {{ parts.next_step(finding) }}"
fork: |
  {{ link }} comes from a fork, and changes the cryptography of {{ repo | code }}. None of its code has run.

  {{ parts.crypto_changes(examined.changes, examined.total) }}

  A review runs its tests. Once you have read it, ask for one with {{ words("migrator", "submit", name, "in", repo) }}
bypassed: |
  {{ lead | ping }} **the cryptography of {{ repo | code }} changed without a ship**, in {{ commit | short }}.

  {{ parts.crypto_changes(changes, total) }}

  Shipping goes on. {{ ("shiproom doctor") | code }} checks the forge's branch rules. `judge --rescan` fails until that change is signed for with {{ ("shiproom gate recover " ~ repo) | code }}.
trouble: |
  {{ lead | ping }} **I cannot keep up with the pull requests of {{ repo | code }}.** {{ reason }}

  I keep trying. {{ "shiproom doctor" | code }} shows which repositories it affects.
published: "{{ finding.id }} may now be described in public.{{ ' The fix is being written.' if resumed else '' }}"

# On the forge. GitLab takes a line that starts with a slash for a command, so free text stands in a code block.
title: "{{ finding.id }}: {{ finding.title | truncate(200) | code if may_describe else 'a change under review' }}"
body: |
  {% if may_describe %}
  {{ proposal.summary | truncate(4000) | fence }}

  {% if proposal.written_by != "person" %}
  Written by {{ "a recipe" if proposal.written_by == "rules" else proposal.model | code }}.
  {% endif %}
  {% if finding.state == "approved" %}
  {{ proposal.commit | short }} is approved, and waits for the security lead's order.
  {% elif verdict and not verdict.approved %}
  The review of {{ proposal.commit | short }} asked for changes.
  {% else %}
  {{ proposal.commit | short }} is not approved yet.
  {% endif %}

  Its room: {{ room }}

  {% endif %}
  **Do not merge this.** shiproom lands it with a signed record once the security lead orders that in the chat. It does not read comments here.
trial-title: "{{ finding.id }}: a trial for the CI"
trial-body: "**Do not merge this.** It is here so that the CI tests the exact tree that would land for {{ finding.id }}. shiproom closes it afterwards."

# A check's description is cut at 140 characters, so what to do comes first.
check-passed: It leaves the cryptography alone, as far as the scanner sees.
check-ours: "{{ finding.id }} lands by the security lead's order."
check-trial: This is only a trial for the CI.
check-shipped: Shipped as {{ ship.commit[:10] }} by the security lead's order.
check-public: This change can land only by the maintainers' own review.
check-unread: It could not be scanned. That will be tried again.
check-risks: Only the security lead's order to accept a risk changes ACCEPTED-RISKS.md. Take that file out of this change.
check-item: "{{ finding.id }} needs the security lead's order. {{ parts.first_change(examined) }}"
check-closed: "{{ finding.id }} is {{ finding.state }}. A new push is looked at again. {{ parts.first_change(examined) }}"
check-fork: A member must submit this fork's change in the chat. {{ parts.first_change(examined) }}
check-draft: It goes to review once it is no draft. {{ parts.first_change(examined) }}
check-submit: |
  Only a ship may change {{ "its protected files" if examined.guarded else "this branch" }}. In the chat: {{ words("migrator", "submit", "pull/" ~ pull.number if pull.is_fork else pull.branch, "in", repo) }} {{ examined.guarded }}
