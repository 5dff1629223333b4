"""Neural ordinary differential equations."""
