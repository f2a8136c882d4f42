"""The reviewer holds a finding's exclusive role and checks the exact commit."""
