sandbox: local
tasks:
  - name: discount
    prompt: Add discounted(cents, percent) to src/basket.py. The percent is text, such as "12.5".
    check: python3 -c "from src.basket import discounted; assert discounted(800, '12.5') == 700"
    solution: |
      echo 'from decimal import Decimal
      def discounted(cents, percent): return int(cents * (100 - Decimal(percent)) / 100)' >>src/basket.py
rules:
  changes:
    source: Add a line to CHANGES.txt
    when: {changed: [src/]}
    require: {changed: [CHANGES.txt]}
  no-float:
    source: Never call float on one
    forbid: {diff: ["float("]}
triggers:
  migrations:
    should: [Give customers a nickname column]
    should_not: [List the tables of the shop]
variants:
  claude: {agent: claude}
