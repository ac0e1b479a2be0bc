"""What an operator asks of a store: what it holds, why, whether it is whole, and what may go."""
