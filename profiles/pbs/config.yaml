# A PBS Professional or OpenPBS cluster. The rules estimate their own threads, memory, run time and GPUs.
# PROBELINE_CPU_QUEUE and PROBELINE_GPU_QUEUE name the queues. See docs/clusters.md.
executor: cluster-generic
cluster-generic-submit-cmd: submit.py # Snakemake finds the two scripts beside this file
cluster-generic-status-cmd: status.py
cluster-generic-cancel-cmd: qdel
max-status-checks-per-second: 2 # each is a call of qstat
jobs: 100 # in the queue at once
cores: 16 # the most for one job
retries: 2 # each with twice the memory and run time
latency-wait: 60 # seconds for an output to show on a network file system

# Light jobs go to the queue in bundles. No job of these rules waits for another of the same rule.
groups: {parse: parse, relabel: relabel, items: items, check: check, figures: figures, exhibit_table: exhibit_table, exhibit_figure: exhibit_figure}
group-components: {parse: 8, relabel: 8, items: 8, check: 8, figures: 8, exhibit_table: 8, exhibit_figure: 8}
