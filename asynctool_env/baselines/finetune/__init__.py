"""Fine-tuning a language model on the text view: imitation (SFT), then reinforcement (GRPO)."""
