"""The four verdicts of an amnesic experiment, which a reliability experiment counts too."""

USED, UNUSED, ABSENT, INCONCLUSIVE = "used", "encoded, no evidence of use", "not encoded", "inconclusive"
