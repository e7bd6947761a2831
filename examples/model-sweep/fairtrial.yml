# Which model is good enough, and at what cost? fairtrial run
tasks:
  - name: ranges
    prompt: In parsing.py, pages("1-3,7") should give [1, 2, 3, 7]. Fix it.
    workspace: app
    tests: hidden/ranges
    check: python3 check_pages.py
    solution: sed -i.bak 's/or first))/or first) + 1)/' parsing.py && rm parsing.py.bak
  - name: durations
    prompt: In parsing.py, make seconds() accept hours too, as in "1h30m".
    workspace: app
    tests: hidden/durations
    check: python3 check_seconds.py
    solution: echo 'UNITS["h"] = 3600' >> parsing.py

variants:
  sonnet: {agent: claude, model: claude-sonnet-4-6}
  opus: {agent: claude, model: claude-opus-4-7}
  gpt: {agent: codex, model: gpt-5.5}
  gemini: {agent: gemini, model: gemini-3.1-pro-preview}

reference: sonnet
attempts: 3
budget: {usd: 10}
