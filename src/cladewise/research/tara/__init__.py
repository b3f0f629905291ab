"""TARA (He et al. 2026): align a vision-language model with a teacher, between steps of GRPO."""
