plan: |
  **Plan for {{ finding.id }}**

  {{ plan.text | block }}

  {% if plan.questions %}
  {{ finding.engineer | ping }} the code cannot tell me:

  {% for question in plan.questions %}
  {{ loop.index }}. {{ question }}
  {% endfor %}

  Answer by number, as in `1. No`, in this thread or with {{ words("migrator", "TEXT") }}.
  {%- else %}
  {{ finding.engineer | ping }} I have no questions. Tell me anything that I should know.
  {%- endif %}
  {% if declined %}


  **I cannot write this fix.** {{ declined }}

  {{ parts.by_hand(finding) }}
  {% else %} Then write {{ words("migrator", "go") }}.
  {% endif %}
noted: |
  {% for new, old in changes %}
  {% if new %}
  Noted as **{{ new.id }}** for {{ finding.id }}, from {{ new.author }}{{ ", in place of " ~ old.id if old else "" }}{% if new.question %}, in answer to “{{ new.question }}”{% else %}:{% endif %}


  {{ new.text | quote }}

  {% else %}
  {{ old.id }} no longer applies to {{ finding.id }}.
  {% endif %}
  {% endfor %}
  {% if reranked %}
  That gives the data a lifetime of {{ reranked.lifetime }}: {{ parts.late(reranked) or "no change in rank" }}.
  {% endif %}
  {% if again %}
  The fix goes back to review, since {{ "the approval" if finding.state == "approved" else "this review" }} did not know that.
  {% endif %}
screened: I did not store that, because {{ reason | trim(".") }}. Please say it another way.
too-much: A finding takes up to {{ most }} constraints of up to {{ longest }} characters. Shorten it, or {{ words("migrator", "drop C1") }} one.
too-large: "I did not store that. The constraints are signed into the approval, which has room for {{ room }} kB of them, and they would take {{ needed }} kB. A letter outside ASCII takes six bytes there. Shorten it, or {{ words('migrator', 'drop C1') }} one."
doubt-question: That is a question, so I did not store it. {{ words("scout", "QUESTION") }} answers questions. If the fix must meet it, say it as a statement.
doubt-which: Which question does that answer? Put its number first, as in `1. No`. I stored nothing.
doubt-aside: I did not store that, since it may not be meant for me. If it answers a question, put the number first. If the fix must meet it, write {{ words("migrator", "TEXT") }}.
no-constraint: |
  {{ finding.id }} has no constraint {{ name }} in force.{% if standing %} It has {{ standing | map(attribute="id") | join(", ") }}.{% endif %}
which-finding: Which finding is that about? Write it in the finding's room, or name exactly one, as in {{ words("migrator", "F1 old records must stay readable") }}.
finished: "{{ finding.id }} is {{ finding.state }}, so I stored nothing. {{ words('scout', 'open TEXT') }} raises a new finding."
not-asking: "{{ finding.id }} is {{ finding.state }}{{ ', and its room is still being opened' if finding.state == 'asking' else '' }}. {{ parts.next_step(finding) }}"
going: Writing the fix for {{ finding.id }}.
placeholder: Write the name of your {{ word | lower }} in place of {{ word | code }}. Nothing was done.
submitting: Taking {{ branch | code }} for {{ finding.id }}. The result will be in that finding's room.
proposed: |
  {% if proposal.written_by == "person" %}
  I passed {{ (proposal.branch or finding.branch) | code }} to review as {{ proposal.commit | short }}{{ ', a trial merge with main' if proposal.commit != proposal.tip else '' }}. Its commits stay as they are, credited to {{ proposal.commits | map(attribute="author") | unique | join(", ") | truncate(300) }}.
  {% elif proposal.is_withheld %}
  {{ proposal.commit | short }} is with the reviewer. It goes to {{ finding.branch | code }}, and so to your CI, only if that review passes it. Until then, {{ ("git fetch origin " ~ withheld_ref) | code }} brings it.
  {% else %}
  {{ proposal.commit | short }} is on {{ finding.branch | code }} and with the reviewer.
  {% endif %}

  {{ proposal.summary | truncate(2000) | quote }}

  {% if unread %}
  A recipe wrote it, and a recipe cannot read {{ unread | map(attribute="id") | join(", ") }}. The approval card puts {{ "them" if unread[1:] else "it" }} before the lead.
  {% endif %}
  {{ parts.denied(proposal.denials) }}
waived: "{{ by }} allows {{ test | code }} to change in {{ commit | short }}. {{ finding.id }} goes back to review."
nothing-to-waive: "{{ finding.id }} is {{ finding.state }} and has no candidate under review. A waiver is for one candidate."
own-waiver: You wrote or submitted this change, so someone else must write {{ words("migrator", "waive", test) }}.
nothing-running: "Nothing is running for {{ finding.id }}, which is {{ finding.state }}. {{ parts.next_step(finding) }}"
cancelled: Stopped the {{ job.kind }} job for {{ finding.id }}. {{ words("migrator", "retry", finding.id) }} runs it again.
nothing-to-retry: "{{ finding.id }} is {{ finding.state }}, with no job that a retry would help. {{ parts.next_step(finding) }}"
retrying: Trying {{ finding.id }} again.
