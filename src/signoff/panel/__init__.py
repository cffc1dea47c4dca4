"""Expert panels: blinded studies, Ethical Explainability, and the policy that sets a budget."""
