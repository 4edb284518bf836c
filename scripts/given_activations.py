from probeline.jobs.copying import copy
from probeline.jobs.running import run

run(copy)
