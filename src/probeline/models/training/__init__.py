"""Make a small language model, or fine-tune one."""
