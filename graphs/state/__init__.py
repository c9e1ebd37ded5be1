"""What a turn takes, holds and gives, and how a checkpoint stores it."""
