from probeline.job import run
from probeline.models.dumping import dump

run(dump)
