"""Da and Kasai's section 3.3: select text for what the probe found weak, pretrain on it, and probe again."""
