"""An independent model or command that answers questions about material, with verified quotes."""

from donegate.gate.judge.asking import Reply, ask
from donegate.gate.judge.rubric import Answer, Scores, score
from donegate.gate.judge.sceptic import sceptic

__all__ = ["Answer", "Reply", "Scores", "ask", "sceptic", "score"]
