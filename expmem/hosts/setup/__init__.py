"""What `expmem setup` and `expmem doctor` do the same way in every host."""
