# A SLURM cluster. The rules estimate their own threads, memory, run time and GPUs. See docs/clusters.md.
executor: slurm
jobs: 100 # in the queue at once
cores: 16 # the most for one job
retries: 2 # each with twice the memory and run time
latency-wait: 60 # seconds for an output to show on a network file system
# default-resources: {slurm_account: my_project} # a slurm_partition here would get every job, with or without a GPU
# slurm-partition-config: partitions.yaml # the file beside this one, for separate CPU and GPU partitions

# Light jobs go to the queue in bundles. No job of these rules waits for another of the same rule.
groups: {parse: parse, relabel: relabel, items: items, check: check, figures: figures, exhibit_table: exhibit_table, exhibit_figure: exhibit_figure}
group-components: {parse: 8, relabel: 8, items: 8, check: 8, figures: 8, exhibit_table: 8, exhibit_figure: 8}
