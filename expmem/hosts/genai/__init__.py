"""What the hosts that are built on Google's Gen AI SDK share. One is a fork of the other."""
