# The one answer to an order that lists several findings. A `form` shorter than "whole" is used when that would not fit a post.
answer: |
  {% macro lines(alike) %}
  {% for text, ids in alike.items() %}
  - **{{ ids | join(", ") }}**{% if text %}: {{ text }}{% endif %}

  {% endfor %}
  {% endmacro %}
  {% set verb = {"ship": "Shipped", "accept-risk": "Signed a risk for", "dismiss": "Dismissed"}[batch.verb] %}
  {% set to_come = waiting.values() | map("length") | sum %}
  {% set left_out = failed.values() | map("length") | sum %}
  **{{ verb }} {{ done | length }} of {{ batch.items | length }} findings{{ " so far" if to_come else "" }}**, on the order of {{ batch.by }}.
  {%- if left_out %} {{ left_out }} {{ "was" if left_out == 1 else "were" }} left out.{% endif %}
  {%- if to_come %} I am working on {{ to_come }}, and will keep this post up to date.{% endif %}
  {%- if batch.repeated %} Named more than once, and counted once: {{ batch.repeated | join(", ") }}.{% endif %}


  {% if form == "counts" %}
  What happened to each is too long for this post, and follows in another{{ " at the end" if to_come else "" }}.
  {% else %}
  {% if failed %}
  Left out:
  {{ lines(failed) }}
  {% endif %}
  {% if again and batch.verb == "ship" %}
  Once that is put right, order again: {{ words(batch.agent, "ship", again) }}
  {% elif again %}
  Once that is put right, order again: {{ words(batch.agent, "accept risk", again ~ ": REASON") }}
  {% endif %}

  {% if waiting %}
  Under way:
  {{ lines(waiting) }}
  {% endif %}
  {% if done %}
  {{ verb }}:
  {% if form == "whole" or batch.verb == "dismiss" %}
  {{ lines(landed) }}
  {% else %}
  {% for item in done %}{{ item.finding }} {{ item.commit | short }}{{ "." if loop.last else ", " }}{% endfor %}

  {% endif %}
  {% endif %}
  {% if done and batch.reason %}

  {{ batch.reason | truncate(2000) | quote }}
  {% endif %}
  {% if done and batch.review_on %}

  Each comes up for review on {{ batch.review_on }}, covers today's uses alone, and never counts as a fix.
  {% endif %}
  {% endif %}
landed: "{{ commit | short }} in {{ finding.repo | code }}, with head record {{ digest | code }}"
reason: "{{ reason }}"
stopped: Its work changed before its turn came, so this order no longer covers it. {{ words("shipper", "status", finding.id) }} says what comes next.
sent-back: |
  {{ reason }} {{ "It goes back to the migrator, then through a fresh review." if rewrite else "A fresh review is queued." }} The new card needs a new order.
name-them: |
  An order names each finding, so nothing was done.
  {% if approved %}
  {{ "This is" if approved | length == 1 else "These " ~ approved | length ~ " are" }} approved now. Take out any that you do not mean, and post:

  {{ words(agent, "ship", approved | join(", ")) }}
  {% else %}
  No approved finding waits for an order here. After the cards, the words are: {{ words(agent, "ship F<number>, F<number>") }}
  {% endif %}
