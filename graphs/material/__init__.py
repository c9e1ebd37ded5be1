"""What a conversation itself supplies: its messages, attachments and pictures."""
