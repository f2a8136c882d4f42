not-approved: |
  {{ finding.id }} is {{ finding.state if finding.state in ("shipped", "dismissed") else "not approved" }}, so I signed nothing and will never use that order.
  {{ parts.next_step(finding) }}
  {% if finding.state not in ("shipped", "dismissed") %}Order it again after the approval card.{% endif %}
already-ordered: "{{ finding.id }} is already on its way under an earlier order. This one will not be used."
not-an-order: That is not an order, and I have no model to guess with. {{ words("shipper", "help") }} lists the exact words.
intake-only: That order counts only in {{ link }} or in a finding's room, so nothing was done.
is-paused: Shipping is paused by {{ by }}. Write {{ words("shipper", "resume") }}, then give the order again.
shipped: |
  **Shipped {{ finding.id }}** to {{ branch | code }} of {{ finding.repo | code }} as {{ shipped.commit | short }}, on the order of {{ shipped.record.order.by.name }}
  {{- ", for " ~ shipped.record.order.deputy_of.name if shipped.record.order.deputy_of else "" }}. {{ "The forge's CI passed on that exact tree." if by_ci else "The tests passed on that exact tree." if tested else "No test ran, since the repository names none." }}

  {% if branch_stays %}
  {{ finding.branch | code }} stays, because someone pushed to it after the approval. Those commits did not ship.

  {% endif %}
  Head record: {{ shipped.digest | code }}
sent-back: |
  **{{ finding.id }} was not shipped.** {{ reason }}

  {{ "It goes back to the migrator, then through a fresh review." if rewrite else "A fresh review is queued." }} The new card needs a new order.
reverted: |
  **Reverted {{ finding.id }}** in {{ landed.commit | short }}. It is open again; {{ words("scout", "start", finding.id) }} begins a new fix.

  Head record: {{ landed.digest | code }}
risk-accepted: |
  **Signed a risk for {{ finding.id }}** into `ACCEPTED-RISKS.md` as {{ landed.commit | short }}. It comes up for review on {{ landed.record.review_on }}, and never counts as a fix.{{ " It covers today's uses, and no later ones." if finding.origin == "scan" else "" }}

  {{ landed.record.reason | quote }}

  {% if set_aside %}
  {{ finding.id }} is set aside, and waits on nobody. {{ parts.next_step(finding) }}

  {% endif %}
  Head record: {{ landed.digest | code }}
rejected: "{{ by }} withdrew the approval of {{ finding.id }}: {{ reason }}"
dismissed: "Dismissed {{ finding.id }}{{ ', and only a new use will reopen it' if finding.origin == 'scan' else '' }}: {{ finding.reason }}"
extended: "{{ finding.id }} may now use {{ tokens | count('token') }} in all.{{ ' The work goes on where it stopped.' if resumed else '' }}"
paused: |
  {{ refusal }}
  {% if paused %}
  **Shipping is paused** in every repository, until {{ words("shipper", "resume") }}. Other work goes on.
  {% else %}
  **Shipping is open.** An order given during a pause must be given again.
  {% endif %}
delegated: |
  {% if deputy %}
  **{{ deputy.name | ping }} may give orders for {{ lead }}** through {{ last_day }} (UTC), and cannot pass that on. {{ words("shipper", "withdraw delegation") }} ends it sooner.
  {% else %}
  **The delegation is withdrawn.**
  {% endif %}
  Signed into {{ parts.names(landed | list) }}.{{ " Any other repository gets the record with the deputy's first order there." if deputy else "" }}

  {% for repo, error in (failed.items() | list)[:10] %}
  - **Not in {{ repo | code }}:** {{ error }}
  {% endfor %}
