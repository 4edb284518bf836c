"""What the jobs of a probe experiment compute, beyond the probes themselves."""
