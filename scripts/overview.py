from probeline.errors import printable
from probeline.jobs.running import run
from probeline.study.overview.account import account_of
from probeline.study.overview.foresight import check_ahead
from probeline.study.overview.jobs import OverviewJob


def main(job: OverviewJob) -> None:
    for check, network in job.model_checks:
        check_ahead(check.unpack(), network)
    print("\n".join(map(printable, account_of(job))))


run(main)
