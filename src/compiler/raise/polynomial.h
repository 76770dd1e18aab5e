// Polynomials in a few symbols, for recognising formulas. Powers may be negative. A coefficient is
// one number or a vector, and all vectors are equally long.
#pragma once

#include <array>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace circlet {

class Polynomial {
 public:
  static constexpr int kSymbols = 5;
  using Product = std::initializer_list<int>;  // Of symbols; empty for 1.

  static Polynomial Of(Product product);
  static Polynomial Number(double value);
  static Polynomial Constant(std::span<const float> values);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * Number(-1); }
  Polynomial operator*(const Polynomial& other) const;
  // Only by a single term whose coefficient is a number.
  std::optional<Polynomial> Over(const Polynomial& divisor) const;
  // With powers[n] for the n-th power of `symbol`. Only if all coefficients are numbers.
  std::optional<Polynomial> Replace(int symbol, std::span<const Polynomial> powers) const;

  Polynomial At(Product product) const;  // That term's coefficient.
  std::optional<double> NumberAt(Product product) const;
  std::vector<float> ToFloats(size_t count) const;  // The constant term; empty if it is 0.
  bool HasOnly(std::initializer_list<Product> products) const;
  bool Uses(int symbol) const;
  // Whether it has few terms, low powers and coefficients that a float can hold.
  bool Modest() const;

 private:
  using Powers = std::array<int, kSymbols>;
  using Coefficient = std::vector<double>;

  static Powers PowersOf(Product product);
  void AddTerm(const Powers& powers, const Coefficient& coefficient);

  std::map<Powers, Coefficient> terms_;  // None is zero.
};

}  // namespace circlet
