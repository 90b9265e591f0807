"""`donegate demo`: a scripted agent meets the gate."""
