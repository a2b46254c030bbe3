"""Whether real data resemble the simulations. A network is confident either way, so this is judged apart from it."""
