"""The released names of session.py."""

from fairtrial.judge import session

# Released names.
TRIES, FIRST_WAIT, LONGEST_WAIT = session.TRIES, session.FIRST_WAIT, session.LONGEST_WAIT


class Hearing(session.JudgeSession):
    hold = session.JudgeSession.run
