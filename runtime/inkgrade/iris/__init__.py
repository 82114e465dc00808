"""Opt-in check-in by iris. Identifying never imports PyTorch; enrolling trains with it."""
