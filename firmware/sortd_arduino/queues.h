#pragma once

#include <stdint.h>

// First in, first out. CAPACITY is a power of two.
template <typename Entry, uint8_t CAPACITY>
class Ring {
 public:
  uint8_t size() const { return size_; }
  bool is_full() const { return size_ == CAPACITY; }
  Entry& operator[](uint8_t index) { return entries_[uint8_t(oldest_ + index) % CAPACITY]; }
  Entry& append() { return (*this)[size_++]; }

  void remove_oldest(uint8_t count = 1) {
    oldest_ += count;
    size_ -= count;
  }

 private:
  Entry entries_[CAPACITY];
  uint8_t oldest_, size_;
};

// Numbered reports, kept until sortd acknowledges them. On overflow the oldest is lost, which
// sortd sees as a gap in the numbers.
template <typename Entry, uint8_t CAPACITY>
class Reports : public Ring<Entry, CAPACITY> {
 public:
  uint16_t newest() const { return newest_; }

  Entry& add() {
    if (this->is_full()) this->remove_oldest();
    newest_++;
    return this->append();
  }

  void acknowledge(uint16_t sequence) {
    const uint16_t newer = newest_ - sequence;
    if (newer < this->size()) this->remove_oldest(this->size() - newer);
  }

  template <typename Slot, uint8_t ROOM>
  uint8_t show(Slot (&slots)[ROOM]) {
    uint8_t used = 0;
    for (; used < ROOM && used < this->size(); used++) {
      slots[used].sequence = newest_ - this->size() + 1 + used;
      (*this)[used].write_to(slots[used]);
    }
    return used;
  }

 private:
  uint16_t newest_;
};
