"""What fine-tuning and continued pretraining share: Trainer's arguments, its base class, and the order of batches."""
