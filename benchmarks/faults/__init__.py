"""The fault matrix: every fault and many correct runs, judged against what really happened."""
