# Applied by `dsh plugin add`. A row added by `expmem setup` stands back for this one, and lends it its config.
- insert:
    - id: expmem-bundle
      name: expmem-dsh
