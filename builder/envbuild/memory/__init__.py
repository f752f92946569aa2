"""How many frames a batch of an LSTM can hold."""
