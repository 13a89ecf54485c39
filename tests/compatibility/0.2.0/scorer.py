def evaluate(output, category):
    return {"score": len(output) < 6, "reason": category}
